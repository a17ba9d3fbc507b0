# The program looks for its recipes in ../share, so the build tree gets the same layout as the installed one.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/hangdog)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/recipes ${PROJECT_BINARY_DIR}/share/hangdog/recipes SYMBOLIC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/recipes DESTINATION share/hangdog)
