"""The bag loss, one row at a time."""


def order(uplift):
    return sorted(range(len(uplift)), key=lambda row: -uplift[row])


def bags(uplift, bag_size):
    rows = order(uplift)
    return [rows[start : start + bag_size] for start in range(0, len(rows), bag_size)]


def bag_loss(p_treated, p_control, y, treatment, bag_size, sample_weight=None, propensity=None):
    """Labels, predictions, the loss and its two gradients."""
    n = len(y)
    weight = sample_weight or [1] * n
    share = sum(w for w, t in zip(weight, treatment, strict=True) if t) / sum(weight)
    u = propensity or [share] * n
    factor = [weight[i] / u[i] if treatment[i] else -weight[i] / (1 - u[i]) for i in range(n)]
    own = [p_treated[i] if treatment[i] else p_control[i] for i in range(n)]
    labels, predictions, loss = [], [], 0
    grad_treated, grad_control = [0] * n, [0] * n
    for bag in bags([a - b for a, b in zip(p_treated, p_control, strict=True)], bag_size):
        labels.append(sum(factor[i] * y[i] for i in bag))
        predictions.append(sum(factor[i] * own[i] for i in bag))
        residual = labels[-1] - predictions[-1]
        loss += residual**2
        for i in bag:
            (grad_treated if treatment[i] else grad_control)[i] = -2 * residual * factor[i]
    return labels, predictions, loss, grad_treated, grad_control
