package parking;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;

class TariffTest {
    @Test
    void anHourCostsThree() {
        assertEquals(6, Tariff.price(2));
    }
}
