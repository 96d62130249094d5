import type { Client } from '../../server/src/sdk/client';
import { startHttpsServer } from './https-server';

const passedOn = /^(accept|content-type|content-encoding|git-protocol|range|user-agent)$/;

/**
 * A plain server on loopback that makes each request a call to a target, so that a real tool such as kubectl can
 * run under a grant. It buffers both ways, so it carries no endless watch.
 */
export async function startRelay(agent: Client, target: string) {
  /** Each call that did not simply run, as `METHOD /path: why`. */
  const stopped: string[] = [];
  const server = await startHttpsServer(
    async ({ method, path, headers, body }, response) => {
      const result = await agent.request('call/http', {
        method,
        url: target + path,
        headers: Object.entries(headers).flatMap(([name, value]) =>
          passedOn.test(name) ? `${name}: ${String(value)}` : [],
        ),
        ...(body.length > 0 && { body_base64: body.toString('base64') }),
        encoding: 'base64',
        wait_for_approval: false,
      });
      if (!result.status) {
        stopped.push(`${method} ${path}: ${result.hint ?? result.outcome}`);
        return response.writeHead(403, { 'content-type': 'text/plain' }).end(result.hint);
      }
      const answer = Buffer.from(result.body ?? '', 'base64');
      return response.writeHead(result.status, result.headers).end(answer);
    },
    { plain: true },
  );
  return { url: server.url, stopped, stop: () => server.stop() };
}
