def looks_like_time(text):
    return False


def parse_times(cells, where):
    raise NotImplementedError


def unpack_number_dates(index):
    return index
