import sys

import numpy as np
from tinygrad import Tensor

random = np.random.default_rng(0)
weights = Tensor(random.normal(size=(4, 3, 3, 3)).astype("f4")).realize()
for _ in range(int(sys.argv[1])):
    picture = Tensor(random.normal(size=(1, 3, 16, 16)).astype("f4"))
    print("output", picture.conv2d(weights).relu().realize().sum().item())
