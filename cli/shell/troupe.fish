function __troupe_words
    troupe complete (commandline --current-process --cut-at-cursor | string collect) 2>/dev/null | string match -r '.+'
end
complete --command troupe --condition '__troupe_words >/dev/null' --no-files --arguments '(__troupe_words)'
