FROM python:3.13-slim-trixie AS build
COPY . /source
RUN python -m venv /opt/wakeful \
    && /opt/wakeful/bin/pip install --no-cache-dir --constraint /source/constraints.txt \
       '/source[mcp,postgres]'

FROM python:3.13-slim-trixie
# No bubblewrap: it needs user namespaces, which a container does not get by default.
# Commands are confined by Landlock instead.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends postgresql-client tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home wakeful \
    && install --directory --owner wakeful --group wakeful --mode 0700 /data
COPY --from=build /opt/wakeful /opt/wakeful
ENV PATH=/opt/wakeful/bin:$PATH WAKEFUL_HOME=/data PYTHONUNBUFFERED=1
USER wakeful
WORKDIR /home/wakeful
VOLUME /data
EXPOSE 8743
# tini passes signals on, and reaps what MCP servers leave behind.
ENTRYPOINT ["tini", "--", "wakeful"]
CMD ["serve"]
