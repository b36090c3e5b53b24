/** Writes the file whose bug the README's pictures show being fixed. */
export const WRITE_PAGING = `cat >paging.py <<'END'
def pages(items, size):
    """Splits items into pages of at most size."""
    count = len(items) // size
    return [items[n * size:][:size] for n in range(count)]
END`;
