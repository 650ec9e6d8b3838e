//! Memories that fade, take attention and consolidate.
