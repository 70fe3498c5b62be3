import matplotlib

matplotlib.use("Agg")
import matplotlib.pyplot as plt
import numpy as np


def test_case():
    east, north = np.meshgrid(np.linspace(0, 10, 41), np.linspace(0, 6, 25))
    height = 3 * east + north
    fig = plt.figure(figsize=(9, 4))
    _, right = fig.subfigures(1, 2)
    ax = right.add_subplot()
    lines = ax.contour(east, north, height, levels=[10, 18, 26])

    labels = ax.clabel(lines, fmt="%d m")

    assert [t.get_text() for t in labels] == ["10 m", "18 m", "26 m"]
    for text, level in zip(labels, [10, 18, 26], strict=True):
        x, y = text.get_position()
        assert abs(3 * x + y - level) < 1e-6
        assert text in ax.texts
    # each contour line is cut in two to make room for its label
    assert [len(c.get_paths()) for c in lines.collections] == [2, 2, 2]
