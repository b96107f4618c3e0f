# shellcheck shell=bash
_troupe() { mapfile -t COMPREPLY < <(troupe complete "${COMP_LINE:0:COMP_POINT}" 2>/dev/null); }
complete -o default -F _troupe troupe
