# Build the base image first, in a clone of Salas: docker build --tag salas:dev .
ARG SALAS_IMAGE=salas:dev

FROM node:24-bookworm-slim AS page
WORKDIR /src
COPY package*.json ./
RUN npm install --no-audit --no-fund
COPY page page
RUN npm run build

FROM $SALAS_IMAGE
USER root
COPY requirements.txt /games/
RUN pip install --requirement /games/requirements.txt
USER 10001:10001
COPY . /games/
COPY --from=page /src/dist /games/dist
ENV SALAS_GAME=/games/game.py SALAS_STATIC_DIR=/games/dist SALAS_BUILT_IN_GAMES=none
