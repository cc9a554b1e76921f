# A script, run while installing: puts `unit` in `unit_folder`, with the path of `program_folder`.
get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
get_filename_component(unit_folder "${unit_folder}" ABSOLUTE BASE_DIR "${prefix}")
get_filename_component(program_folder "${program_folder}" ABSOLUTE BASE_DIR "${prefix}")
string(REPLACE "%" "%%" program_folder "${program_folder}")
string(REPLACE " " "\\x20" program_folder "${program_folder}")

# This sets the mode and lists the file in the manifest; writing over it keeps both.
file(INSTALL "${unit}" DESTINATION "${unit_folder}" TYPE FILE)
file(READ "${unit}" text)
string(REPLACE "@CMAKE_INSTALL_FULL_BINDIR@" "${program_folder}" text "${text}")
get_filename_component(name "${unit}" NAME)
file(WRITE "$ENV{DESTDIR}${unit_folder}/${name}" "${text}")
