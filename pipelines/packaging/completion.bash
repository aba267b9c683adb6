# shellcheck shell=bash
# Completion for pgs and its stages, which list their own commands and flags with --help=words.
# Where this offers nothing, bash offers file names.

_pgs_complete() {
    local current=$2 previous=$3 program=("${1/#\~\//$HOME/}") word takes words=()
    COMPREPLY=()

    # bash splits "--flag=value" into three words.
    if [[ ${COMP_WORDS[COMP_CWORD]} == = ]]; then
        current=
        previous=${COMP_WORDS[COMP_CWORD - 1]}
    elif [[ $previous == = ]]; then
        previous=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    [[ ${1##*/} == pgs-* && $1 != *pgs-admin ]] || ((COMP_CWORD == 1)) || program+=("${COMP_WORDS[1]}")

    while read -r word takes; do
        if [[ $word == "$previous" && -n $takes ]]; then
            # Of "now|LSN", the lowercase words are there to be typed.
            mapfile -t COMPREPLY < <(compgen -W "${takes//|/ }" -X '[[:upper:]]*' -- "$current")
            return
        fi
        [[ $word == -* && $current != -* ]] || words+=("$word")
    done < <("${program[@]}" --help=words 2>/dev/null)
    mapfile -t COMPREPLY < <(compgen -W "${words[*]}" -- "$current")
}

complete -o default -F _pgs_complete pgs
