"""The one rule for what a command may write.

We replace or delete a file only if our record says that we wrote it, and it hasn't changed since.
If any other file is in the way, the command stops before it starts work. A folder keeps its record
in a hidden file (`folder`), and a single file contains its own (`stamped`). `refusals` has the
places where no output may go.
"""
