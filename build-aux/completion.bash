# Bash completion for corewire and corewire-mca. It asks the program, so it is never out of date.
# shellcheck shell=bash

# The first words of the indented lines of what a command prints.
_corewire_names() { "$@" 2>/dev/null | sed -n 's/^  \([a-z][^ ]*\)  .*/\1/p'; }

_corewire_options() {
    "$@" --help 2>/dev/null | sed -nE 's/^  (-[a-z], )?(-[-a-z0-9]+=?).*/\2/p'
}

_corewire() {
    local program=$1 word=$2 previous=$3 command=${COMP_WORDS[1]} words='' before=''
    program=${program/#\~/$HOME}
    if [[ " ${COMP_WORDS[*]:1:COMP_CWORD-1} " == *' -- '* ]]; then
        [[ $previous != -- ]] || mapfile -t COMPREPLY < <(compgen -c -- "$word")
        return 0
    elif [[ $program == *-mca ]]; then
        [[ $word != -* ]] || words=$(_corewire_options "$program")
    elif [[ $COMP_CWORD -eq 1 || $command == help ]]; then
        words="$(_corewire_names "$program" --help) --help --version"
    elif [[ $word == -* ]]; then
        words="$(_corewire_options "$program" "$command") --help"
    elif [[ $previous == --view ]]; then
        words=$(_corewire_names "$program" list view)
        before=${word%"${word##*,}"}
    elif [[ $command == describe ]]; then
        words=$("$program" describe --json | sed 's/^{"name": "\([^"]*\)".*/\1/')
    else
        local usage
        read -ra usage < <("$program" "$command" --help 2>/dev/null)
        case ${usage[COMP_CWORD + 1]-} in
        CORE) words=$(_corewire_names "$program" list core) ;;
        RULES) words=$(_corewire_names "$program" list 'ordering table') ;;
        esac
        if [[ -n $words ]]; then
            compopt -o filenames 2>/dev/null
            mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word"; compgen -f -- "$word")
            return 0
        fi
    fi
    mapfile -t COMPREPLY < <(compgen -P "$before" -W "$words" -- "${word#"$before"}")
    [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace 2>/dev/null
    return 0
}

complete -o default -F _corewire corewire corewire-mca
