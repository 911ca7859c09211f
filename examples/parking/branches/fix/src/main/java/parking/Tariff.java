package parking;

public class Tariff {
    public static int price(int hours) {
        return Math.min(hours * 3, 20);
    }
}
