import java.io.File;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.spark.network.TransportContext;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.client.ChunkReceivedCallback;
import org.apache.spark.network.client.RpcResponseCallback;
import org.apache.spark.network.client.StreamCallback;
import org.apache.spark.network.client.TransportClient;
import org.apache.spark.network.client.TransportClientFactory;
import org.apache.spark.network.server.NoOpRpcHandler;
import org.apache.spark.network.shuffle.protocol.BlockTransferMessage;
import org.apache.spark.network.shuffle.protocol.ExecutorShuffleInfo;
import org.apache.spark.network.shuffle.protocol.FetchShuffleBlocks;
import org.apache.spark.network.shuffle.protocol.RegisterExecutor;
import org.apache.spark.network.shuffle.protocol.StreamHandle;
import org.apache.spark.network.util.MapConfigProvider;
import org.apache.spark.network.util.TransportConf;

/**
 * Fetches from a shuffle service with Spark's own network client.
 *
 * <p>Takes "PORT SERVER_PID FOLDER ROUND...". A round is "SHUFFLE,MAPS,REDUCERS,BLOCK_BYTES,
 * CONNECTIONS,MILLISECONDS", and prints "BYTES SECONDS SERVER_CPU_SECONDS".
 */
public final class ShuffleLoad {
  /** An executor asks one host for a fifth of spark.reducer.maxSizeInFlight at a time. */
  private static final int REQUEST_BYTES = (48 << 20) / 5;

  public static void main(String[] args) throws Exception {
    TransportConf conf = new TransportConf("shuffle", MapConfigProvider.EMPTY);
    TransportClientFactory factory =
        new TransportContext(conf, new NoOpRpcHandler()).createClientFactory();
    int port = Integer.parseInt(args[0]);
    List<TransportClient> clients = new ArrayList<>();
    clients.add(factory.createUnmanagedClient("127.0.0.1", port));
    ExecutorShuffleInfo folders = new ExecutorShuffleInfo(new String[] {args[2]}, 64, "sort");
    clients.get(0).sendRpcSync(new RegisterExecutor("app", "0", folders).toByteBuffer(), 60_000);

    for (int i = 3; i < args.length; i++) {
      Round round = new Round(args[i].split(","));
      while (clients.size() < round.connections) {
        clients.add(factory.createUnmanagedClient("127.0.0.1", port));
      }
      Map<String, Long> cpuBefore = cpuNanosByThread(args[1]);
      long began = System.nanoTime();
      List<Reader> readers = new ArrayList<>();
      for (int n = 0; n < round.connections; n++) {
        readers.add(new Reader(clients.get(n), round, n, began + round.millis * 1_000_000L));
      }
      readers.forEach(Reader::request);
      long bytes = 0;
      for (Reader reader : readers) bytes += reader.total.get();
      double seconds = (System.nanoTime() - began) / 1e9;
      System.out.println(bytes + " " + seconds + " " + cpuSecondsSince(cpuBefore, args[1]));
    }
    System.exit(0);
  }

  /** Thread by thread, or one that ends would take its whole life's time out of the round. */
  private static double cpuSecondsSince(Map<String, Long> before, String pid) throws Exception {
    long nanos = 0;
    for (Map.Entry<String, Long> thread : cpuNanosByThread(pid).entrySet()) {
      nanos += thread.getValue() - before.getOrDefault(thread.getKey(), 0L);
    }
    return nanos / 1e9;
  }

  private static Map<String, Long> cpuNanosByThread(String pid) throws Exception {
    Map<String, Long> nanos = new HashMap<>();
    for (File thread : new File("/proc/" + pid + "/task").listFiles()) {
      try {
        String line = Files.readAllLines(new File(thread, "schedstat").toPath()).get(0);
        nanos.put(thread.getName(), Long.parseLong(line.split(" ")[0]));
      } catch (NoSuchFileException ended) {
        // It was idle, or it would not have ended.
      }
    }
    return nanos;
  }

  private static final class Round {
    final int shuffle, maps, reducers, blockBytes, connections, millis;

    Round(String[] words) {
      shuffle = Integer.parseInt(words[0]);
      maps = Integer.parseInt(words[1]);
      reducers = Integer.parseInt(words[2]);
      blockBytes = Integer.parseInt(words[3]);
      connections = Integer.parseInt(words[4]);
      millis = Integer.parseInt(words[5]);
    }
  }

  /** One connection, which plays one reducer after another. Its callbacks share a thread. */
  private static final class Reader
      implements RpcResponseCallback, ChunkReceivedCallback, StreamCallback {
    final CompletableFuture<Long> total = new CompletableFuture<>();
    private final TransportClient client;
    private final Round round;
    private final long deadline;
    private int position;
    private long blocks;
    private long received;
    private int due;

    Reader(TransportClient client, Round round, int position, long deadline) {
      this.client = client;
      this.round = round;
      this.position = position;
      this.deadline = deadline;
    }

    void request() {
      due = Math.max(1, Math.min(round.maps, REQUEST_BYTES / round.blockBytes));
      long[] maps = new long[due];
      for (int i = 0; i < due; i++) maps[i] = (position + i) % round.maps;
      int[] reducer = {position++ % round.reducers};
      int[][] reducers = Collections.nCopies(due, reducer).toArray(new int[0][]);
      blocks += due;
      client.sendRpc(
          new FetchShuffleBlocks("app", "0", round.shuffle, maps, reducers, false).toByteBuffer(),
          this);
    }

    /** Large blocks are streamed, so that 200 of them need not fit in memory. */
    public void onSuccess(ByteBuffer reply) {
      StreamHandle handle = (StreamHandle) BlockTransferMessage.Decoder.fromByteBuffer(reply);
      for (int chunk = 0; chunk < handle.numChunks; chunk++) {
        if (round.blockBytes > 1 << 20) {
          client.stream(handle.streamId + "_" + chunk, this);
        } else {
          client.fetchChunk(handle.streamId, chunk, this);
        }
      }
    }

    public void onSuccess(int chunk, ManagedBuffer block) {
      received += block.size();
      onComplete("");
    }

    public void onData(String stream, ByteBuffer bytes) {
      received += bytes.remaining();
    }

    public void onComplete(String stream) {
      if (--due > 0) return;
      if (received != blocks * round.blockBytes) {
        onFailure(new AssertionError(blocks + " blocks had " + received + " bytes"));
      } else if (System.nanoTime() < deadline) {
        request();
      } else {
        total.complete(received);
      }
    }

    public void onFailure(Throwable cause) {
      total.completeExceptionally(cause);
    }

    public void onFailure(int chunk, Throwable cause) {
      onFailure(cause);
    }

    public void onFailure(String stream, Throwable cause) {
      onFailure(cause);
    }
  }
}
