# Fails if a file in src/lib includes a header from a higher layer or from outside the library, or
# if a pure file includes one that is not: estimators, rules and screens own no clock or socket.
# src/input includes only base, and text is decoded, split and parsed in one place each.
BEGIN {
    # The engines and their iperf3 halves call each other, so they share a layer.
    count = split("base stats record format net wire session probes,iperf3 server api", layers)
    for (i = 1; i <= count; i++)
        for (k = split(layers[i], names, ","); k > 0; k--)
            height[names[k]] = i
}

function is_pure(path) {
    return path ~ /^(base|stats|record|format)\// || path ~ /^probes\/[a-z]+\/(estimate|rules|text)[.\/]/
}

function complain(message) {
    printf "%s:%d: %s\n", FILENAME, FNR, message
    failed = 1
}

/(iconv|strptime|json_load[a-z_]*)\(|<csv\.h>/ &&
    FILENAME !~ /^src\/(lib\/base\/(encoding|written_time|json)|input\/rows)\.c$/ {
    complain("read files through src/input")
}

FILENAME ~ /^src\/input\// && /^#include "/ && !/"(base|input)\// {
    complain("input may not include " $2)
}

FILENAME !~ /^src\/lib\// { next }

FNR == 1 {
    path = substr(FILENAME, length("src/lib/") + 1)
    own = substr(path, 1, index(path, "/") - 1)
    if (!(own in height))
        complain(own " is not a layer")
}

/^#include "/ && own in height {
    header = substr($2, 2, length($2) - 2)
    layer = substr(header, 1, index(header, "/") - 1)
    if (!(layer in height) || height[layer] > height[own])
        complain(own " may not include " $2)
    else if (is_pure(path) && !is_pure(header))
        complain("a pure file may not include " $2)
}

is_pure(path) && /^#include <(sys\/socket|poll|unistd)\.h>|clock_gettime/ {
    complain("a pure file owns no clock or socket")
}

END { exit failed }
