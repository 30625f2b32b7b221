"""A stand-in for Metal's compiler and library, where there is neither: clang, and the headers beside this file."""
