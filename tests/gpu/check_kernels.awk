# The first file holds the budgets, the second the compiler's reports with their names demangled.

function fail(text) {
    print "FAILED: " text
    failures++
}

# "void (anonymous namespace)::blend<true, 4>(float*)" becomes "blend<true,4>".
function short_name(name) {
    sub(/^void /, "", name)
    gsub(/\(anonymous namespace\)::/, "", name)
    sub(/\([^()]*\)$/, "", name)
    gsub(/ /, "", name)
    return name
}

function prefix_of(name,    prefix, best) {
    best = ""
    for (prefix in budget) {
        if (index(name, prefix) == 1 && length(prefix) > length(best)) {
            best = prefix
        }
    }
    return best
}

FILENAME == ARGV[1] {
    if (NF >= 2 && $1 !~ /^#/) {
        budget[$1] = $2 + 0
        order[++budgets] = $1
    }
    next
}

/Compiling entry function/ {
    split($0, quoted, "'")
    kernel = short_name(quoted[2])
    architecture = quoted[4]
    entries++
}

/Function properties for/ {
    sub(/.*Function properties for /, "")
    subject = short_name($0) " for " architecture
}

/bytes stack frame/ {
    if ($1 > 0) {
        fail(subject " has a stack frame of " $1 " bytes")
    }
    if ($5 + $9 > 0) {
        fail(subject " spills " $5 " bytes")
    }
    frames++
}

/Used [0-9]+ registers/ {
    sub(/.*Used /, "")
    prefix = prefix_of(kernel)
    if (prefix == "") {
        fail(kernel " has no register budget; it uses " $1 " for " architecture)
    } else if ($1 > budget[prefix]) {
        fail(kernel " uses " $1 " registers for " architecture ", over its budget of " budget[prefix])
    }
    if ($1 > most[prefix]) {
        most[prefix] = $1
    }
    kernels[architecture]++
    counted++
}

END {
    if (counted == 0 || counted != entries || frames < entries) {
        fail("the reports name " entries + 0 " kernels, with " counted + 0 " register counts and " \
             frames + 0 " frames")
    }
    for (i = split(architectures, wanted, " "); i > 0; i--) {
        if (!(("sm_" wanted[i]) in kernels)) {
            fail("no kernel was compiled for sm_" wanted[i])
        }
    }
    for (i = 1; i <= budgets; i++) {
        printf "  %-40s at most %3d of %3d registers\n", order[i], most[order[i]], budget[order[i]]
    }
    print counted + 0 " kernels checked over all architectures, " failures + 0 " failures"
    exit failures > 0
}
