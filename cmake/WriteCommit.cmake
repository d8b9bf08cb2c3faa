# Run as a script: writes the C++ file ${output}, which names the commit of the tree at ${source}. The file is left
# alone if it would not change.
cmake_minimum_required(VERSION 3.20)

# Sets `answer` to what git prints, or to nothing if it fails.
function(ask_git answer)
    execute_process(COMMAND git --no-optional-locks --git-dir=.git --work-tree=. ${ARGN} WORKING_DIRECTORY "${source}"
        RESULT_VARIABLE status OUTPUT_VARIABLE text ERROR_QUIET OUTPUT_STRIP_TRAILING_WHITESPACE)
    if(NOT status EQUAL 0)
        set(text "")
    endif()
    set(${answer} "${text}" PARENT_SCOPE)
endfunction()

# git archive fills this file in. Otherwise only the tree's own .git is asked, never that of a folder above it.
file(STRINGS "${source}/cmake/archived-commit.txt" commit REGEX "^[0-9a-f]+$")
if(NOT commit)
    ask_git(commit rev-parse --verify HEAD)
    ask_git(changed status --porcelain --untracked-files=no)
    ask_git(added ls-files --others --exclude-standard apps kernels lib)  # which the build's globs would take in
    if(NOT commit)
        set(commit unknown)
    elseif(NOT "${changed}${added}" STREQUAL "")
        string(APPEND commit -dirty)
    endif()
endif()

file(CONFIGURE OUTPUT "${output}" @ONLY CONTENT [[
namespace ptycho {
const char* source_commit() { return "@commit@"; }
}  // namespace ptycho
]])
