package shop;

import java.util.List;
import java.util.Objects;
import java.util.function.IntUnaryOperator;

/* Every unit here runs and must be credited, but for those marked: with - it does not run, and with ? it may go unseen. */
public class Gallery {
    static final boolean DEBUG = false;
    static final List<String> NAMES =
        List.of("a", "b");
    private int count = twice(1);
    private String label;

    interface Named {
        String name();

        /*-*/default String loud() {
            /*-*/return name().toUpperCase();
        }
    }

    enum Size { SMALL, LARGE }

    static final class Tools {
        private Tools() {}

        /*-*/static void unused() { /*-*/twice(2); }
    }

    static int twice(int n) { return n > 0 && n < 9 ? 2 * n : 0; }

    static void nothing() {}

    static void rejects(Object value) {
        Objects.requireNonNull(value);
        /*-*/nothing();
    }

    static void buildsAndThrows() {
        new java.math.BigDecimal(DEBUG ? "1" : String.valueOf('x'));
    }

    static int shared(int n) {
        if (n < 0) /*-*/return -1;
        if (n > 0) nothing();
        nothing(); twice(n);
        /*?*/nothing(); /*?*/if (DEBUG) /*-*/twice(3);
        if (n > 0) /*?*/return 1; else /*-*/return 2;
    }

    static void stopsMidLine() {
        nothing();
        /*?*/rejects(null); /*-*/nothing();
    }

    static int chain(int n) {
        if (n == 1) {
            int local = twice(n);
            n += local;
        } else /*-*/if (n == 2) {
            /*-*/n++;
        }
        if (n == 0) {
            /*-*/int local = twice(n);
            /*-*/n += local;
        } else if (n == 9 && twice(n) > 0) {
            /*-*/n--;
        }
        return n;
    }

    static int cases(int n) {
        int late;
        switch (n) {
            case 0:
            case 1:
                late = 1;
                break;
            /*-*/case 2:
                /*-*/late = 2;
                /*-*/break;
            default:
                late = 3;
                break;
        }
        int chosen = switch (n % 2) {
            case 1 -> twice(n > 0 ? n : 0);
            /*-*/default -> /*-*/twice(7);
        };
        return late + chosen;
    }

    static void handlers() throws Exception {
        try (java.io.StringReader reader = new java.io.StringReader("")) {
            reader.read();
        } /*-*/catch (java.io.IOException e) {
            /*-*/nothing();
        }
        try {
            nothing();
        } /*-*/catch (IllegalStateException ignored) {
        }
        try {
            rejects(null);
        } catch (NullPointerException e) {
            nothing();
        } finally {
            nothing();
        }
    }

    static void lambdas() {
        IntUnaryOperator never = /*-*/n -> n + 1;
        List.<String>of().stream().map(/*-*/s -> s.trim()).toArray(String[]::new);
        NAMES.stream()
            .filter(s -> s.isEmpty() && s.isBlank())
            .forEach(/*-*/s -> {
                /*-*/nothing();
            });
        /*?*/NAMES.stream().filter(/*?*/s -> s.isEmpty()).forEach(/*-*/s -> nothing());
        Runnable idle = new Runnable() {
            /*-*/public void run() { /*-*/nothing(); }
        };
    }

    static void loops() {
        outer:
        for (int i = 0; i < 2; i++) {
            while (true) {
                if (i == 5) /*-*/continue outer;
                break;
            }
        }
        for (String s : List.<String>of()) /*-*/nothing();
        for (String s : NAMES) {
            if (s.isEmpty()) /*-*/break;
            if (s.isBlank() || s.length() == 1) continue;
            /*-*/nothing();
        }
        for (String s : NAMES) {
            if (s.isEmpty()) {
                /*-*/continue;
            }
            if (s.equals("b")) {
                break;
            }
            nothing();
        }
    }

    public static void main(String[] args) throws Exception {
        new Gallery();
        try {
            buildsAndThrows();
        } catch (NumberFormatException e) {
            nothing();
        }
        try {
            stopsMidLine();
        } catch (NullPointerException e) {
            nothing();
        }
        shared(1);
        chain(1);
        cases(1);
        cases(3);
        handlers();
        lambdas();
        loops();
        System.out.println(Gallery.class.getDeclaredFields().length + " fields, and a limit of " + Limits.MOST);
        if (args.length > 0) /*?*/System.in.read();
    }
}
