"""All of slant that touches OpenGL."""
