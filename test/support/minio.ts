import aws4 from 'aws4';
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { request } from 'undici';
import { findProgram, needsCondaProgram } from './programs';
import { scratch } from './scratch';
import { freePorts, startServerProcess } from './server-process';

export type Minio = Awaited<ReturnType<typeof startMinio>>;

/** Call inside `describe`. */
export const needsMinio = () => needsCondaProgram('minio', '2025.01.20.14.49.07');

/** A real S3 server on loopback, over plain HTTP. `objects` has each one's content by `BUCKET/KEY`. */
export async function startMinio(objects: Record<string, string> = {}) {
  const folder = scratch();
  const [port] = await freePorts(1);
  const [host, region] = [`127.0.0.1:${port}`, 'us-east-1'];
  const keys = { accessKeyId: 'made-up-key-id', secretAccessKey: `made-up-${randomUUID()}` };

  /** Calls the API as the administrator, and gives the body of a successful answer. */
  async function api(method: string, path: string, body = '') {
    const { headers } = aws4.sign({ service: 's3', region, host, method, path, body }, keys);
    const signed = Object.entries(headers!).flatMap(([name, value]) => [name, String(value)]);
    const response = await request(`http://${host}${path}`, { method, headers: signed, body });
    const text = await response.body.text();
    if (response.statusCode >= 300) throw new Error(`${method} ${path} gave ${response.statusCode}: ${text}`);
    return text;
  }

  const env = {
    HOME: folder,
    MINIO_ROOT_USER: keys.accessKeyId,
    MINIO_ROOT_PASSWORD: keys.secretAccessKey,
    MINIO_BROWSER: 'off',
    MINIO_UPDATE: 'off',
    MINIO_CALLHOME_ENABLE: 'off',
  };
  const command = [findProgram('minio')!, 'server', '--address', host, join(folder, 'data')];
  const { stop } = await startServerProcess(command, () => api('GET', '/'), { env });
  for (const bucket of new Set(Object.keys(objects).map((name) => name.split('/')[0])))
    await api('PUT', `/${bucket}`);
  for (const [name, content] of Object.entries(objects)) await api('PUT', encodeURI(`/${name}`), content);

  const secret = { value: `${keys.accessKeyId}:${keys.secretAccessKey}` };
  return {
    url: `http://${host}`,
    /** For `target/add`. */
    auth: [{ kind: 'aws-sigv4' as const, region, service: 's3', secret }],
    api,
    stop,
  };
}
