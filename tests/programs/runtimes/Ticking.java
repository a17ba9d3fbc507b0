import java.util.concurrent.CountDownLatch;

public class Ticking {
  public static void main(String[] arguments) throws InterruptedException {
    System.out.println("ready");
    new CountDownLatch(1).await();
  }
}
