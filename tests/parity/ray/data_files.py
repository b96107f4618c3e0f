from pathlib import Path

import troupe as ray

Path("in.csv").write_text('id,name\n2,"b, c"\n1,a\n')
Path("in.txt").write_text("one\n\ntwo\n")
table = ray.data.read_csv(str(Path("in.csv").resolve()))
table.write_parquet(str(Path("out").resolve()))
print("=", ray.data.read_parquet(str(Path("out").resolve())).sort("id").take_all())
print("=", ray.data.read_text(str(Path("in.txt").resolve())).take_all())
