#compdef troupe
_troupe() {
  local -a found=(${(f)"$(troupe complete "${words[1,CURRENT]}" 2>/dev/null)"})
  if (($#found)); then compadd -a found; else _files; fi
}
# From $fpath this file is the function's body, and is run to complete. Sourced, it only registers.
if [[ $funcstack[1] == _troupe ]]; then _troupe; else compdef _troupe troupe; fi
