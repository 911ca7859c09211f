package certus;

import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.security.ProtectionDomain;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;

/** Sets the byte of each changed node that shows one of the signs which the host has listed for it. */
public final class Agent implements ClassFileTransformer, Runnable {
    /** One class as JaCoCo has instrumented it. */
    public interface Gauge {
        byte[] instrument(byte[] original, int slot);

        boolean[] probes();

        boolean[] shows(List<Sign> signs, boolean[] probes) throws IOException;
    }

    public static final class Sign {
        public String kind;
        public int node, line;
        public boolean inLambda;
    }

    /** The signs of one source file. They are for HEAD's exact text. */
    private static final class Watch {
        String source, original, module;
        final List<Sign> signs = new ArrayList<>();

        boolean applies(ProtectionDomain domain) throws Exception {
            return new File(source).isFile()
                && Arrays.equals(Files.readAllBytes(Paths.get(source)), Files.readAllBytes(Paths.get(original)))
                && (module.isEmpty() || isBuiltIn(domain.getCodeSource().getLocation().toURI().getSchemeSpecificPart()));
        }

        boolean isBuiltIn(String location) {
            return location.contains(module + "/target/") || location.contains(module + "/build/");
        }
    }

    private static final class Measured {
        Gauge gauge;
        final List<Sign> signs = new ArrayList<>();
        boolean[] lastRead;
    }

    private static volatile boolean[][] probes = new boolean[0][];

    private final Map<String, List<Watch>> watches = new HashMap<>();
    private final List<Measured> measured = new CopyOnWriteArrayList<>();
    private final BitSet written = new BitSet();
    private final Object reading = new Object();
    private String hits;
    private ClassLoader jacoco;

    /** Instrumented methods call this, so that their classes need no new members, which reflection would find. */
    public static boolean[] probes(int slot) {
        return probes[slot];
    }

    public static void premain(String plan, Instrumentation instrumentation) throws IOException {
        Agent agent = new Agent();
        Watch watch = null;
        for (String line : Files.readAllLines(Paths.get(plan))) {
            String[] fields = line.split("\t", -1);
            if (fields[0].equals("hits")) {
                agent.hits = fields[1];
            } else if (fields[0].equals("watch")) {
                watch = new Watch();
                watch.source = fields[1];
                watch.original = fields[2];
                watch.module = fields[3];
                for (int i = 4; i < fields.length; i++) {
                    agent.watches.putIfAbsent(fields[i], new ArrayList<Watch>());
                    agent.watches.get(fields[i]).add(watch);
                }
            } else {
                Sign sign = new Sign();
                sign.kind = fields[0];
                sign.node = Integer.parseInt(fields[1]);
                sign.line = Integer.parseInt(fields[2]);
                sign.inLambda = Boolean.parseBoolean(fields[3]);
                watch.signs.add(sign);
            }
        }
        instrumentation.addTransformer(agent);
        Runtime.getRuntime().addShutdownHook(new Thread(agent, "certus-coverage"));
        if (System.getenv("CERTUS_JAVA_TESTS") == null) {
            agent.poll();
        }
    }

    /** A service is asked what has run while it is still running. Tests get no thread that they might count. */
    private void poll() {
        Thread thread = new Thread("certus-coverage-poll") {
            @Override
            public void run() {
                try {
                    while (true) {
                        Thread.sleep(25);
                        Agent.this.run();
                    }
                } catch (InterruptedException e) {
                    // What is left is read as the JVM ends.
                }
            }
        };
        thread.setDaemon(true);
        thread.start();
    }

    /** The JVM takes an exception to mean that the class stays as it is, and it then earns no credit. */
    @Override
    public byte[] transform(ClassLoader loader, String name, Class<?> redefined, ProtectionDomain domain, byte[] original) {
        if (name == null || loader == null || redefined != null) {
            return null;
        }
        int nested = name.indexOf('$');
        List<Watch> found = watches.get(nested < 0 ? name : name.substring(0, nested));
        if (found == null) {
            return null;
        }
        try {
            Measured m = new Measured();
            for (Watch watch : found) {
                for (Sign sign : watch.applies(domain) ? watch.signs : new ArrayList<Sign>()) {
                    if (sign.kind.equals("loaded")) {
                        hit(sign.node);
                    } else {
                        m.signs.add(sign);
                    }
                }
            }
            // A loader that cannot see this class would fail the instrumented one.
            return m.signs.isEmpty() || Class.forName(Agent.class.getName(), false, loader) != Agent.class ? null : instrument(m, original);
        } catch (Exception e) {
            throw new IllegalStateException(e);
        }
    }

    private synchronized byte[] instrument(Measured m, byte[] original) throws Exception {
        m.gauge = (Gauge) jacoco().loadClass("certus.Meter").getConstructor().newInstance();
        byte[] instrumented = m.gauge.instrument(original, probes.length);
        boolean[][] more = Arrays.copyOf(probes, probes.length + 1);
        more[probes.length] = m.gauge.probes();
        probes = more;
        measured.add(m);
        return instrumented;
    }

    /** JaCoCo and its ASM are kept apart from any that the application has. */
    private ClassLoader jacoco() throws Exception {
        if (jacoco == null) {
            File lib = new File(new File(Agent.class.getProtectionDomain().getCodeSource().getLocation().toURI()).getParentFile(), "lib");
            List<URL> urls = new ArrayList<>();
            for (File entry : lib.listFiles()) {
                urls.add(entry.toURI().toURL());
            }
            jacoco = new URLClassLoader(urls.toArray(new URL[0]), null) {
                @Override
                protected Class<?> findClass(String name) throws ClassNotFoundException {
                    return name.startsWith(Agent.class.getName()) ? Class.forName(name) : super.findClass(name);
                }
            };
        }
        return jacoco;
    }

    /** Reads each class whose probes have changed. */
    @Override
    public void run() {
        synchronized (reading) {
            for (Measured m : measured) {
                if (Arrays.equals(m.gauge.probes(), m.lastRead)) {
                    continue;
                }
                m.lastRead = m.gauge.probes().clone();
                try {
                    boolean[] shown = m.gauge.shows(m.signs, m.lastRead);
                    for (int i = 0; i < shown.length; i++) {
                        if (shown[i]) {
                            hit(m.signs.get(i).node);
                        }
                    }
                } catch (IOException e) {
                    System.err.println("Certus could not record coverage: " + e);
                }
            }
        }
    }

    private void hit(int node) throws IOException {
        synchronized (written) {
            if (!written.get(node)) {
                try (RandomAccessFile file = new RandomAccessFile(hits, "rw")) {
                    file.seek(node);
                    file.write('1');
                }
                written.set(node);
            }
        }
    }
}
