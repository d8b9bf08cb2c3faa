# Run as a script: writes the bytes of the file ${code_object} into the C file ${holder}.
file(READ ${code_object} hex HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
file(WRITE ${holder} "static const unsigned char bytes[] __attribute__((aligned(4096))) = {${bytes}};\n"
                     "const void* ptycho_hip_code_object(void) { return bytes; }\n")
