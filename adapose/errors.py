class AdaposeError(Exception):
    """Something that the user can put right. The message gives the cause and the fix."""
