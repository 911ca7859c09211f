package certus;

import java.io.IOException;
import java.util.BitSet;
import java.util.List;
import org.jacoco.core.analysis.Analyzer;
import org.jacoco.core.analysis.CoverageBuilder;
import org.jacoco.core.analysis.IClassCoverage;
import org.jacoco.core.analysis.ILine;
import org.jacoco.core.analysis.IMethodCoverage;
import org.jacoco.core.data.ExecutionData;
import org.jacoco.core.data.ExecutionDataStore;
import org.jacoco.core.internal.data.CRC64;
import org.jacoco.core.internal.flow.ClassProbesAdapter;
import org.jacoco.core.internal.instr.ClassInstrumenter;
import org.jacoco.core.internal.instr.IProbeArrayStrategy;
import org.jacoco.core.internal.instr.InstrSupport;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassVisitor;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.InsnNode;
import org.objectweb.asm.tree.LabelNode;
import org.objectweb.asm.tree.LineNumberNode;
import org.objectweb.asm.tree.MethodNode;

/** Has JaCoCo instrument one class, and say what of it has run. */
public final class Meter implements Agent.Gauge, IProbeArrayStrategy {
    /** Added to a line's number, it gives that of the marks at the line's starts. */
    private static final int START = 1 << 15;

    /** The lines that end with an unconditional jump. */
    private final BitSet jumps = new BitSet();
    private String name;
    private byte[] marked;
    private boolean[] probes = new boolean[0];
    private int slot;

    @Override
    public byte[] instrument(byte[] original, int slot) {
        this.slot = slot;
        ClassNode tree = new ClassNode();
        new ClassReader(original).accept(tree, 0);
        for (MethodNode method : tree.methods) {
            noteJumps(method.instructions);
            markLines(method.instructions);
        }
        ClassWriter writer = new ClassWriter(0);
        tree.accept(writer);
        name = tree.name;
        marked = writer.toByteArray();

        ClassReader reader = new ClassReader(marked);
        writer = new ClassWriter(reader, 0);
        boolean hasFrames = InstrSupport.needsFrames(tree.version);
        reader.accept(new ClassProbesAdapter(new ClassInstrumenter(this, writer), hasFrames), ClassReader.EXPAND_FRAMES);
        return writer.toByteArray();
    }

    private void noteJumps(InsnList code) {
        int line = 0;
        for (AbstractInsnNode node : code.toArray()) {
            if (node instanceof LineNumberNode) {
                line = ((LineNumberNode) node).line;
            } else if (node.getOpcode() >= 0) {
                jumps.set(line, node.getOpcode() == Opcodes.GOTO);
            }
        }
    }

    /**
     * Starts each line with an instruction that does nothing. JaCoCo alone misses a line
     * whose call throws, and may credit one for code that the compiler has put after it.
     */
    private static void markLines(InsnList code) {
        for (AbstractInsnNode node : code.toArray()) {
            if (!(node instanceof LineNumberNode)) {
                continue;
            }
            int line = ((LineNumberNode) node).line;
            if (line >= START) {
                throw new IllegalArgumentException("the file has too many lines");
            }
            AbstractInsnNode first = node.getNext();
            while (first != null && first.getOpcode() < 0) {
                first = first.getNext();
            }
            if (first == null) {
                continue;
            }
            InsnList mark = new InsnList();
            // Frames know a new object by the label at its instruction, so that must stay first.
            if (first.getOpcode() == Opcodes.NEW) {
                number(mark, START + line);
                first = first.getNext();
            } else {
                ((LineNumberNode) node).line += START;
            }
            mark.add(new InsnNode(Opcodes.NOP));
            number(mark, line);
            code.insertBefore(first, mark);
        }
    }

    private static void number(InsnList code, int line) {
        LabelNode label = new LabelNode();
        code.add(label);
        code.add(new LineNumberNode(line, label));
    }

    @Override
    public int storeInstance(MethodVisitor method, boolean isInitializer, int variable) {
        InstrSupport.push(method, slot);
        method.visitMethodInsn(Opcodes.INVOKESTATIC, "certus/Agent", "probes", "(I)[Z", false);
        method.visitVarInsn(Opcodes.ASTORE, variable);
        return 1;
    }

    @Override
    public void addMembers(ClassVisitor visitor, int count) {
        probes = new boolean[count];
    }

    @Override
    public boolean[] probes() {
        return probes;
    }

    @Override
    public boolean[] shows(List<Agent.Sign> signs, boolean[] fired) throws IOException {
        ExecutionDataStore store = new ExecutionDataStore();
        store.put(new ExecutionData(CRC64.classId(marked), name, fired));
        CoverageBuilder report = new CoverageBuilder();
        new Analyzer(store, report).analyzeClass(marked, name);
        boolean[] shown = new boolean[signs.size()];
        for (IClassCoverage coverage : report.getClasses()) {
            for (int i = 0; i < shown.length; i++) {
                shown[i] = shows(coverage, signs.get(i));
            }
        }
        return shown;
    }

    private boolean shows(IClassCoverage coverage, Agent.Sign sign) {
        int ran = 0, missed = 0, taken = 0, untaken = 0;
        for (IMethodCoverage method : coverage.getMethods()) {
            if (method.getName().startsWith("lambda$") == sign.inLambda) {
                ILine line = method.getLine(sign.kind.equals("entered") ? START + sign.line : sign.line);
                ran += line.getInstructionCounter().getCoveredCount();
                missed += line.getInstructionCounter().getMissedCount();
                taken += line.getBranchCounter().getCoveredCount();
                untaken += line.getBranchCounter().getMissedCount();
            }
        }
        switch (sign.kind) {
            case "entered":
                return ran > 0;
            case "branched":
                return taken > 0;
            case "jumped":
                return ran > 0 && missed == 0 && (untaken == 0 || jumps.get(sign.line));
            default:
                return ran > 0 && missed == 0;
        }
    }
}
