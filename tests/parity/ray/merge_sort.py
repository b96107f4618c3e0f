import troupe as ray


@ray.remote
def merge_sort(items):
    if len(items) <= 8:
        return sorted(items)
    left, right = ray.get([merge_sort.remote(items[::2]), merge_sort.remote(items[1::2])])
    return sorted(left + right)


print("=", ray.get(merge_sort.remote([each * 37 % 101 for each in range(30)])))
