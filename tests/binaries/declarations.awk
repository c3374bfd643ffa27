# Turns clang's syntax tree into the values of enumerators and the types of functions and callbacks.
BEGIN { FS = "'" }

function last_word(text, words) {
    return words[split(text, words, " ")]
}

function flush() {
    if (enumerator)
        print enumerator, value++
    enumerator = ""
}

/^Dumping/ { flush(); value = 0 }
/EnumConstantDecl/ { flush(); enumerator = last_word($1) }
enumerator && /value: Int/ { value = last_word($0) }
/^FunctionDecl/ || /^TypedefDecl/ && $2 ~ /\(\*\)/ { print last_word($1), $2 }
END { flush() }
