# Fails if a file in src/lib includes a header from a higher layer, or from outside the library.
BEGIN {
    count = split("base record net wire estimate diagnose session probe server api", names)
    for (i = 1; i <= count; i++)
        height[names[i]] = i
}

function complain(message) {
    printf "%s:%d: %s\n", FILENAME, FNR, message
    failed = 1
}

FNR == 1 {
    split(FILENAME, folders, "/")
    own = folders[3]
    if (!(own in height))
        complain(own " is not a layer")
}

/^#include "/ && own in height {
    split($2, parts, /["\/]/)
    if (!(parts[2] in height) || height[parts[2]] > height[own])
        complain(own " may not include " $2)
}

END { exit failed }
