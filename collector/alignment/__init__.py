"""Finding how late a session's frames are, from motion that both the camera and the radio saw."""
