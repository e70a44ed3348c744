# Completion for hangar and hangar-mpirun. It asks the command itself, so it is never out of date.

# The first words of the entries in one section of `hangar info`.
_hangar_listed() {
    "$1" info 2>/dev/null | sed -n "/^$2/,/^\$/s/^  \([^ ]\+\).*/\1/p"
}

# _hangar_choices HANGAR COMMAND PREVIOUS-WORD WORD
_hangar_choices() {
    case $3 in
    --on) _hangar_listed "$1" Worlds ;;
    --platform) _hangar_listed "$1" Platforms ;;
    --fault) _hangar_listed "$1" Faults ;;
    --defect) _hangar_listed "$1" Defects ;;
    --mca | -mca) _hangar_listed "$1" Parameters ;;
    --program) _hangar_listed "$1" Scenarios ;;
    --to) echo json perfetto otf2 simgrid ;;
    *)
        if [[ $4 == -* ]]; then
            "$1" "$2" --help 2>/dev/null | sed -n 's/^  \(-.*\)/, \1/p' | sed 's/  .*//' |
                grep -Eo ', --?[A-Za-z][-A-Za-z0-9]*' | cut -c3-
        elif [[ $2 == @(run|replay|explain|explore|shrink|predict|check) && $3 != -* ]]; then
            _hangar_listed "$1" Scenarios
        fi
        ;;
    esac
}

_hangar() {
    local hangar=${1%-mpirun} word=$2 choices
    if [[ $1 == *-mpirun ]]; then
        choices=$(_hangar_choices "$hangar" run "$3" "$word")
    elif ((COMP_CWORD == 1)); then
        choices=$("$hangar" --help | sed -n 's/^  \([a-z]\+\)  \?[ A-Z].*/\1/p')
    else
        choices=$(_hangar_choices "$hangar" "${COMP_WORDS[1]}" "$3" "$word")
        [[ $3 != @(--platform|--program) && ($3 == -* || $word == -*) ]] ||
            choices+=$'\n'$(compgen -f -- "$word")
    fi
    mapfile -t COMPREPLY < <(tr -s ' ' '\n' <<<"$choices" | awk -v word="$word" \
        'NF && substr($0, 1, length(word)) == word')
}

complete -o default -o filenames -F _hangar hangar hangar-mpirun
