import java.nio.file.Files;
import java.nio.file.Path;
import java.text.SimpleDateFormat;
import java.util.Arrays;
import java.util.Date;
import java.util.Locale;
import java.util.TimeZone;

/** A workload as a SimpleDateFormat loop. Takes path|sql, a file of epoch microseconds and one for the output. */
public class Reference {
    public static void main(String[] arguments) throws Exception {
        boolean isPath = arguments[0].equals("path");
        long[] instants = Files.lines(Path.of(arguments[1])).mapToLong(line -> Long.parseLong(line) / 1000).toArray();
        SimpleDateFormat format = new SimpleDateFormat(isPath ? "yyyy-MM-dd" : "yyyy-MM-dd HH:mm:ss", Locale.US);
        format.setTimeZone(TimeZone.getTimeZone("America/New_York"));
        String[] texts = new String[instants.length];
        double[] seconds = new double[5];
        for (int round = 0; round < seconds.length; round++) {
            long start = System.nanoTime();
            for (int row = 0; row < instants.length; row++) {
                String now = format.format(new Date(instants[row]));
                texts[row] = isPath
                    ? "/user/data/inputdate_" + now
                    : "select * from t where time between '" + format.format(new Date(instants[row] - 604_800_000L))
                        + "' and '" + now + "'";
            }
            seconds[round] = (System.nanoTime() - start) / 1e9;
        }
        Files.write(Path.of(arguments[2]), Arrays.asList(texts));
        Arrays.sort(seconds);
        System.out.println(seconds[seconds.length / 2]);
    }
}
