"""AdamW and its learning-rate schedules."""

from dataclasses import dataclass

import optax

SCHEDULES = ("constant", "one-cycle")


@dataclass(frozen=True)
class Optimizer:
    """Hashable, unlike the Optax transformation that it builds, so compiled steps are shared."""

    learning_rate: float
    steps: int  # in the whole of training
    weight_decay: float = 0.0
    epsilon: float = 1e-8
    schedule: str = "constant"

    def build(self) -> optax.GradientTransformation:
        rate: optax.ScalarOrSchedule = self.learning_rate
        if self.schedule == "one-cycle":
            peak, warm_up = self.learning_rate, self.steps // 5
            rate = optax.warmup_cosine_decay_schedule(peak / 25, peak, warm_up, self.steps)
        return optax.adamw(rate, eps=self.epsilon, weight_decay=self.weight_decay)
