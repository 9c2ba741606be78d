import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Locale;

/** Sends statements over JDBC as Kettle and Hop do. The file has a NUL between them. */
public final class Kettle {
    private Kettle() {}

    public static void main(String[] arguments) throws Exception {
        try (Connection connection = DriverManager.getConnection(arguments[0])) {
            for (String sql : Files.readString(Path.of(arguments[1])).split("\0")) {
                try (Statement statement = connection.createStatement()) {
                    boolean hasRows = statement.execute(sql);
                    // Those hosts call executeQuery here, for which MySQL's own driver insists on a result set.
                    if (sql.toUpperCase(Locale.ROOT).startsWith("SELECT") && !hasRows) {
                        throw new SQLException("no result set from " + sql);
                    }
                }
            }
        }
    }
}
