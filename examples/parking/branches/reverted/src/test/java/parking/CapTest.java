package parking;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;

class CapTest {
    @Test
    void aDayCostsTwenty() {
        assertEquals(20, Tariff.price(24));
    }
}
