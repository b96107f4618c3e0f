# Part of ./dev: new Debian roots, in which scripts/fresh-trial plays a stranger.

fresh_trials=(root user deb wheel source)

make_debian_root() {
  [[ ! -e $1/complete ]] || return 0
  say "making a Debian root in $1"
  rm -rf --one-file-system "$1"
  mkdir -p "$1"
  debootstrap --variant=minbase --include=git,ca-certificates bookworm "$1" >/dev/null
  touch "$1/complete"
}

# enter_root FOLDER COMMAND... Its mounts and processes end with the command. Unlike chroot, pivot_root lets the
# tests and Chromium make namespaces of their own.
enter_root() {
  # shellcheck disable=SC2016
  unshare --mount --pid --kill-child bash -ec '
    mount --bind "$1" "$1" && cd "$1"
    mount -t proc proc proc && mount --rbind /dev dev && mount --rbind /sys sys
    pivot_root . mnt && umount --lazy /mnt
    env -i HOME=/root PATH=/usr/sbin:/usr/bin TROUPE_WERROR="${TROUPE_WERROR-}" "${@:2}" &
    wait $!' - "$@"
}

# stock_root FOLDER TRIAL
stock_root() {
  cp /etc/resolv.conf /etc/hosts "$1/etc"
  cp -r /usr/local/share/ca-certificates "$1/usr/local/share"
  install "$root/scripts/fresh-trial" "$1"
  case $2 in
    deb)
      run_deb
      cp "$build"/troupe_*.deb "$1/srv"
      ;;
    wheel)
      run_wheel
      cp "$root"/build/troupe-*.whl "$1/srv"
      ;;
    *) git clone --quiet --bare --no-local "$root" "$1/srv/troupe.git" ;;
  esac
}

run_fresh() {
  local trial
  (($# > 0)) || set -- "${fresh_trials[@]}"
  for trial; do
    [[ " ${fresh_trials[*]} " == *" $trial "* ]] || wrong_usage "the trials are: ${fresh_trials[*]}"
  done
  ((EUID == 0)) || fail "making and entering a Debian root takes root"
  require_packages debootstrap git
  make_debian_root "$cache/debian"
  scratch=$(mktemp -d -p /var/tmp troupe-fresh-XXXXXX)
  trap 'rm -rf --one-file-system "$scratch"' EXIT
  for trial; do
    local started=$SECONDS
    cp -a "$cache/debian" "$scratch/$trial"
    stock_root "$scratch/$trial" "$trial"
    enter_root "$scratch/$trial" /fresh-trial "$trial" || fail "the trial '$trial' failed"
    rm -rf --one-file-system "${scratch:?}/$trial"
    say "the trial '$trial' passed in $((SECONDS - started)) s"
  done
}
