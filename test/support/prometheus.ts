import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually } from './eventually';
import { startHttpsServer } from './https-server';
import { findProgram, needsCondaProgram } from './programs';
import { scratch } from './scratch';
import { fetchText, freePorts, startServerProcess } from './server-process';

export type Prometheus = Awaited<ReturnType<typeof startPrometheus>>;

/** Call inside `describe`. */
export const needsPrometheus = () => needsCondaProgram('prometheus', '2.34.0');

/**
 * A real Prometheus on loopback, over plain HTTP and with no login. It scrapes one local exporter, as the job
 * `checkout`. Its admin and lifecycle APIs are on, so a call that should have been refused does real harm.
 */
export async function startPrometheus(metrics = '') {
  const folder = scratch();
  const [port] = await freePorts(1);
  const url = `http://127.0.0.1:${port}`;
  let edition = 0;
  const exporter = await startHttpsServer(
    (_, response) => response.end(`${metrics.trim()}\nexporter_edition ${edition}\n`),
    { plain: true },
  );
  const config = {
    global: { scrape_interval: '1s' },
    scrape_configs: [{ job_name: 'checkout', static_configs: [{ targets: [`127.0.0.1:${exporter.port}`] }] }],
  };
  writeFileSync(join(folder, 'prometheus.yml'), JSON.stringify(config));

  /** The values that an instant query gives. */
  async function query(text: string) {
    const answer = await fetchText(`${url}/api/v1/query?query=${encodeURIComponent(text)}`);
    const { data } = JSON.parse(answer) as { data: { result: { value: [number, string] }[] } };
    return data.result.map(({ value }) => Number(value[1]));
  }
  const checkScraped = async () => assert.deepEqual(await query('exporter_edition'), [edition]);

  const command = [
    findProgram('prometheus')!,
    `--web.listen-address=127.0.0.1:${port}`,
    '--web.enable-admin-api',
    '--web.enable-lifecycle',
  ];
  const server = await startServerProcess(command, checkScraped, { cwd: folder }).catch(
    async (error: unknown) => {
      await exporter.stop();
      throw error;
    },
  );
  return {
    url,
    query,
    /** Replaces the exporter's text, and waits until Prometheus has scraped it. */
    async setMetrics(text: string) {
      metrics = text;
      edition++;
      await eventually(checkScraped);
    },
    async stop() {
      await server.stop();
      await exporter.stop();
    },
  };
}
