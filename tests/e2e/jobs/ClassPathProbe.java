package org.apache.spark.deploy.worker;

import java.lang.management.ManagementFactory;
import java.lang.reflect.Proxy;
import java.util.Collections;
import java.util.jar.Attributes;

/** Takes the place of Spark's launcher, and prints what its class path and options come to. */
final class DriverWrapper {
  private static Object heat(int round) {
    return new Attributes.Name("name" + round);
  }

  public static void main(String[] arguments) throws Exception {
    for (int round = Boolean.getBoolean("probe.heat") ? 50_000 : 0; round > 0; round--) heat(round);
    // Java 11 remarks on such a class if it is told to list classes in the usual way.
    Proxy.newProxyInstance(null, new Class<?>[] {Runnable.class}, (proxy, method, values) -> null);
    ClassLoader loader = DriverWrapper.class.getClassLoader();
    for (String name : new String[] {"library.properties", "scala/Option.class"}) {
      System.out.println(Collections.list(loader.getResources(name)));
    }
    System.out.println(loader.getResource(""));
    System.out.println(Class.forName("scala.Option").getProtectionDomain().getCodeSource());
    System.out.println(DriverWrapper.class.getProtectionDomain().getCodeSource());
    System.out.println(ManagementFactory.getPlatformMXBean(
                                            com.sun.management.HotSpotDiagnosticMXBean.class)
                           .getVMOption("Tier4BackEdgeThreshold")
                           .getValue());
  }
}
