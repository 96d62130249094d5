// The HTTP target, in a process of its own: one fixed answer to whoever has the token.
import { clearInterval, setInterval } from 'node:timers';
import { randomBytes } from 'node:crypto';
import { createServer as createPlainServer } from 'node:http';
import { createServer } from 'node:https';
import { Readable } from 'node:stream';

const MiB = 2 ** 20;
const logLine = (n) =>
  `2026-01-02 12:00:${n % 60} INFO request ${n} served in ${n % 97} ms path=/v2/invoices/${n}\n`;
const contents = {
  binary: () => randomBytes(MiB),
  text: () => Buffer.alloc(MiB, Array.from({ length: 20_000 }, (_, n) => logLine(n)).join('')),
};

/** `/download/KIND/MIB`, and `/lines/COUNT`, which sends the time every 50 ms. */
const streams = {
  download(response, kind, size) {
    response.setHeader('content-length', size * MiB);
    Readable.from(Array(Number(size)).fill(contents[kind]()), { objectMode: false }).pipe(response);
  },
  lines(response, count) {
    let sent = 0;
    const timer = setInterval(
      () => response[++sent < count ? 'write' : 'end'](`sent at ${process.hrtime.bigint()}\n`),
      50,
    );
    response.on('close', () => clearInterval(timer));
  },
};

process.once('disconnect', () => process.exit());
process.once('message', ({ certificate, token, body }) => {
  const server = certificate ? createServer(certificate) : createPlainServer();
  server.keepAliveTimeout = 600_000;
  server.on('request', ({ headers, url }, response) => {
    response.statusCode = headers.authorization === `Bearer ${token}` ? 200 : 401;
    const [, name, ...words] = url.split('/');
    if (Object.hasOwn(streams, name)) streams[name](response, ...words);
    else response.setHeader('content-type', 'application/json').end(body);
  });
  server.listen(0, '127.0.0.1', () => process.send(server.address().port));
});
