# shellcheck shell=bash
# Apptainer reads this inside the container, after the image's and the user's variables and before the command.
# It adds hangdog's recorder to LD_PRELOAD if the container's own loader can load it.

# The loader fills in ${PLATFORM}, so that programs of another word size or C library pass the recorder over.
# shellcheck disable=SC2016
hangdog_recorder='/.hangdog/hangdog-preload/${_hangdog+${PLATFORM}}/libhangdog.so'

# The variables from outside are put back later, and only those that are not set by then.
hangdog_value_of() {
  hangdog_value=$'\n'${__exported_env__:-}
  case $hangdog_value in
    *$'\n'"$1"=*) hangdog_value=${hangdog_value#*$'\n'"$1"=} ;;
    *) hangdog_value= ;;
  esac
  hangdog_value=${hangdog_value%%$'\n'*}
}

# Leaves in hangdog_value those items of the list $1, with the separator $2, that are not hangdog's.
hangdog_others_in() {
  hangdog_value=
  hangdog_rest=$1$2
  while [ -n "$hangdog_rest" ]; do
    hangdog_item=${hangdog_rest%%"$2"*}
    hangdog_rest=${hangdog_rest#*"$2"}
    case $hangdog_item in
      "" | */libhangdog.so | /.hangdog/* | */99-zz-hangdog.sh) ;;
      *) hangdog_value=${hangdog_value:+$hangdog_value$2}$hangdog_item ;;
    esac
  done
}

# Apptainer lists its mounts for any container that is started from this one.
hangdog_value_of APPTAINER_BIND
hangdog_others_in "${APPTAINER_BIND-$hangdog_value}" ,
export APPTAINER_BIND=$hangdog_value
hangdog_value_of SINGULARITY_BIND
hangdog_others_in "${SINGULARITY_BIND-$hangdog_value}" ,
export SINGULARITY_BIND=$hangdog_value

# A script may have passed on the recorder's path from outside.
hangdog_value_of LD_PRELOAD
hangdog_others_in "${LD_PRELOAD-$hangdog_value}" :
export LD_PRELOAD=$hangdog_value

hangdog_loaded=
if [ -x /bin/sh ]; then
  hangdog_loaded=$(LD_TRACE_LOADED_OBJECTS=1 LD_WARN=1 LD_BIND_NOW=1 LD_PRELOAD=$hangdog_recorder /bin/sh -c : 2>&1 </dev/null) || :
fi
case $hangdog_loaded in
  *"not found"* | *"undefined symbol"* | *"cannot be preloaded"* | *"not defined"*) ;;
  *"/libhangdog.so (0x"*) export LD_PRELOAD=${LD_PRELOAD:+$LD_PRELOAD:}$hangdog_recorder ;;
esac
[ -n "$LD_PRELOAD" ] || unset LD_PRELOAD
unset hangdog_recorder hangdog_loaded hangdog_value hangdog_rest hangdog_item
