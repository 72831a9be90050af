import threading
import unittest
from unittest import mock

from torch.utils.data._utils.pin_memory import pin_memory

from iobound.gate import Gate
from iobound.stock_loader import Batch


class PinningTest(unittest.TestCase):
    def test_pytorch_pins_a_batch_only_while_the_gate_is_open(self):
        Batch.gate = Gate(1)
        Batch.user = 0
        tensor = mock.Mock()
        batch = Batch([tensor])
        thread = threading.Thread(target=pin_memory, args=(batch,), daemon=True)
        thread.start()
        thread.join(0.05)
        tensor.pin_memory.assert_not_called()
        Batch.gate.open()
        thread.join(10)
        self.assertEqual(batch.tensors, [tensor.pin_memory.return_value])
        self.assertFalse(any(Batch.gate.busy))
