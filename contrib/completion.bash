# shellcheck shell=bash
# Bash completion for every Sonde tool. It asks the tool's --help, so it never falls behind.

_sonde_offer() {
    mapfile -t COMPREPLY < <(compgen "$@" -- "${COMP_WORDS[COMP_CWORD]}")
}

_sonde() {
    local tool=("${COMP_WORDS[0]}") previous=${COMP_WORDS[COMP_CWORD - 1]} help row
    COMPREPLY=()
    if [[ ${tool[0]##*/} == sonde ]]; then
        if ((COMP_CWORD == 1)); then
            _sonde_offer -W "$("${tool[@]}" | awk '/^  [a-z]/ { print $1 }')"
            return
        fi
        tool+=("${COMP_WORDS[1]}")
    fi
    help=$("${tool[@]}" --help 2>/dev/null)
    [[ $previous != -* ]] || row=$(grep -F -e "  $previous, --" -e " $previous " <<<"$help" |
        grep -E -m 1 -e "^ +(-., )?--[a-z0-9-]+ [A-Z]")

    if [[ ${COMP_WORDS[COMP_CWORD]} == -* ]]; then
        _sonde_offer -W "$(sed -nE 's/^ +(-., )?(--[a-z0-9-]+).*/\2/p' <<<"$help")"
    elif [[ ${row:-} == *' FORMAT '* ]]; then
        _sonde_offer -W "$(sed -E 's/.* FORMAT +//; s/\(.*//; s/,| or / /g' <<<"$row")"
    elif [[ ${COMP_WORDS[COMP_CWORD]} == http* && -z ${row:-} && ${help%%$'\n'*} == *URL* ]]; then
        _sonde_offer -W "http:// https:// $(compgen -A hostname)"
        [[ ${COMPREPLY[0]:-} != */ ]] || compopt -o nospace 2>/dev/null
    elif [[ ${row:-} =~ --[a-z0-9-]+' HOST ' || (-z ${row:-} && ${help%%$'\n'*} == *HOST*) ]]; then
        _sonde_offer -A hostname
    fi
}

# With nothing to offer, bash completes file names.
complete -o default -F _sonde sonde sonded "${BASH_SOURCE[0]##*/}"
