"""Files of captions as users keep them, each form read and written behind one interface."""
