import org.apache.spark.SecurityManager;
import org.apache.spark.SparkConf;
import org.apache.spark.deploy.Command;
import org.apache.spark.deploy.DeployMessages;
import org.apache.spark.deploy.DriverDescription;
import org.apache.spark.rpc.RpcAddress;
import org.apache.spark.rpc.RpcEndpointRef;
import org.apache.spark.rpc.RpcEnv;
import scala.Option;
import scala.collection.immutable.List;
import scala.collection.immutable.List$;
import scala.collection.immutable.Map$;
import scala.reflect.ClassTag$;

/**
 * Submits a driver, asks for its status and kills it, with Spark's own RPC classes. Arguments: the
 * master's port, the driver's cores, and how many rounds. Each round prints three times in ms.
 */
public class SparkRpcClient {
  private static final String HOST = "127.0.0.1";

  public static void main(String[] args) {
    SparkConf conf = new SparkConf();
    SecurityManager security = new SecurityManager(conf, Option.empty(), null);
    RpcEnv env = RpcEnv.create("client", HOST, 0, conf, security, false);
    RpcEndpointRef master =
        env.setupEndpointRef(new RpcAddress(HOST, Integer.parseInt(args[0])), "Master");
    List<String> none = List$.MODULE$.empty();
    List<String> arguments =
        none.$colon$colon("Job").$colon$colon("{{USER_JAR}}").$colon$colon("{{WORKER_URL}}");
    Command command =
        new Command("org.apache.spark.deploy.worker.DriverWrapper", arguments,
            Map$.MODULE$.empty(), none, none, none);
    DriverDescription driver =
        new DriverDescription(
            "file:/job.jar", 512, Integer.parseInt(args[1]), false, command, List$.MODULE$.empty());
    for (int round = 0; round < Integer.parseInt(args[2]); round++) {
      DeployMessages.SubmitDriverResponse submitted =
          ask(master, new DeployMessages.RequestSubmitDriver(driver));
      String id = submitted.driverId().get();
      DeployMessages.DriverStatusResponse status =
          ask(master, new DeployMessages.RequestDriverStatus(id));
      DeployMessages.KillDriverResponse killed =
          ask(master, new DeployMessages.RequestKillDriver(id));
      if (!status.found() || !killed.success()) throw new AssertionError(status + " " + killed);
      System.out.println();
    }
    env.shutdown();
  }

  @SuppressWarnings("unchecked")
  private static <T> T ask(RpcEndpointRef master, Object request) {
    long began = System.nanoTime();
    Object reply = master.askSync(request, ClassTag$.MODULE$.Any());
    System.out.print((System.nanoTime() - began) / 1e6 + " ");
    return (T) reply;
  }
}
