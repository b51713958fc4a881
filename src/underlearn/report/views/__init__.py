"""One module for each type of result, holding a `VIEW`. Its name starts with the type's subpackage."""
