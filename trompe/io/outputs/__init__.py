"""The one rule for what a command may write.

We replace or delete a file only if our own record says that we wrote it as it now is. Anything else
in the way is refused before the work starts. A folder keeps its record in a hidden file (`folder`),
and a file that stands alone carries its own (`stamped`). `refusals` says where no output may go.
"""
