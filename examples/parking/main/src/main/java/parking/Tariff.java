package parking;

public class Tariff {
    public static int price(int hours) {
        return hours * 3;
    }
}
