// A WebSocket that reconnects by itself, and says why when its messages cannot be shown.

const RETRY_MS = 1000;
const SILENCE_MS = 1500;
const CONNECT_MS = 4500;
const LATE_MS = 1000;
const CLOCK_DRIFT = 0.001;
const TRY_AGAIN_LATER = 1013;

// Each is a title, and then the fix.
export const LOSSES = {
  offline: [
    "No connection to the server",
    "Check the network, and that `adapose serve` is running. This page keeps trying.",
  ],
  late: ["The connection is too slow", "It lags by over a second, so nothing is shown as live. Check the network."],
  refused: [
    "The server refuses this page",
    "Its token or its name has changed. Open the address that `adapose serve` printed when it last started.",
  ],
  full: ["The server has too many viewers", "Close some of them. This page keeps trying."],
};

// `onLost` gets a key of LOSSES. Returns a function that ends the stream for good.
export function follow(path, { onMessage, onLost }) {
  let attempt, socket, timer;

  function stop() {
    clearTimeout(timer);
    attempt.abort();
    if (!socket) return;
    socket.onclose = socket.onmessage = null;
    socket.close();
  }

  function retry(loss) {
    stop();
    onLost?.(loss);
    timer = setTimeout(connect, RETRY_MS);
  }

  function giveUpAfter(milliseconds) {
    clearTimeout(timer);
    timer = setTimeout(retry, milliseconds, "offline");
  }

  // A browser hides why a WebSocket was refused. So a plain request goes first, which also reads the server's clock.
  async function connect() {
    const { signal } = (attempt = new AbortController());
    const askedAtMs = performance.now();
    giveUpAfter(CONNECT_MS);
    try {
      const response = await fetch("api/time", { signal, cache: "no-store" }); // or equal requests would queue
      if (!response.ok) return retry(response.status === 403 ? "refused" : "offline");
      if (performance.now() - askedAtMs > LATE_MS) return retry("late");
      listen(createLatenessCheck(askedAtMs, await response.json()));
    } catch {
      if (!signal.aborted) retry("offline");
    }
  }

  function listen(isLate) {
    giveUpAfter(CONNECT_MS);
    socket = new WebSocket(new URL(path, location.href.replace(/^http/, "ws")));
    socket.onclose = ({ code }) => retry(code === TRY_AGAIN_LATER ? "full" : "offline");
    socket.onmessage = ({ data }) => {
      const message = JSON.parse(data);
      if (message.sent_at && isLate(message.sent_at)) return retry("late"); // a new connection has no backlog
      giveUpAfter(SILENCE_MS);
      onMessage(message);
    };
  }

  connect();
  return stop;
}

// The two clocks differ. The server read `serverTime` after `askedAtMs`, which bounds their offset whatever the delay.
function createLatenessCheck(askedAtMs, serverTime) {
  const offset = (localMs, serverS) => localMs * (1 - CLOCK_DRIFT) - serverS * 1000;
  let least = offset(askedAtMs, serverTime);
  return (sentAt) => {
    const now = offset(performance.now(), sentAt);
    least = Math.min(least, now);
    return now - least > LATE_MS;
  };
}
